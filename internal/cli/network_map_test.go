package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"glowpod.dev/guard/internal/network"
)

func TestNetworkMapFoldsWhatEveryProjectAdmits(t *testing.T) {
	keda, ours := network.Sender{Kind: network.FromNamespace, Name: "keda"}, []string{"ours"}
	m := &networkMap{Projects: []string{"end", "open", "shop"}, Links: []network.Link{
		{From: keda, To: "end", Policies: ours},
		{From: network.Sender{Kind: network.FromProject, Name: "shop"}, To: "end", Policies: []string{"a", "b"}, Partial: true},
		{From: network.Sender{Kind: network.Anyone}, To: "open"},
		{From: keda, To: "shop", Policies: ours},
	}}
	var out strings.Builder
	view := m.table(m.folded())
	require.NoError(t, view.print(&out))
	require.Equal(t, `PROJECT           REACHED FROM     EXTENT   POLICIES
(every project)   namespace keda   all      ours
end               project shop     part     a,b
open              anyone           all      -
shop              -                -        -
`, out.String())
	require.Equal(t, `flowchart LR
  n1["end"]
  n2["open"]
  n3["shop"]
  n4(["namespace keda"])
  n5["(every project)"]
  n6(["anyone"])
  n4 --> n5
  n3 -. part .-> n1
  n6 --> n2
`, m.draw(mermaid))
	require.Contains(t, m.draw(dot), "  n3 -> n1 [style=dashed, label=part]\n  n6 -> n2\n}\n")

	m.Links[3].Partial = true
	require.Equal(t, m.Links, m.folded())
}
