package admit

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

func call(uid types.UID, change func(*admissionv1.AdmissionRequest)) *admissionv1.AdmissionRequest {
	request := &admissionv1.AdmissionRequest{
		UID: uid, Operation: admissionv1.Update, UserInfo: authenticationv1.UserInfo{Username: "ann"},
		Object: runtime.RawExtension{Raw: []byte(`{"new":1}`)}, OldObject: runtime.RawExtension{Raw: []byte(`{"old":1}`)},
	}
	if change != nil {
		change(request)
	}
	return request
}

func TestAFillTakesOnlyItsTwinsDecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all twins
		allowed := &Decision{}
		all.offer(call("validate", nil))(allowed)
		for name, change := range map[string]func(*admissionv1.AdmissionRequest){
			"user":       func(r *admissionv1.AdmissionRequest) { r.UserInfo.Username = "bob" },
			"groups":     func(r *admissionv1.AdmissionRequest) { r.UserInfo.Groups = []string{"system:masters"} },
			"object":     func(r *admissionv1.AdmissionRequest) { r.Object.Raw = []byte(`{"new":2}`) },
			"old object": func(r *admissionv1.AdmissionRequest) { r.OldObject.Raw = []byte(`{"old":2}`) },
			"dry run":    func(r *admissionv1.AdmissionRequest) { r.DryRun = new(true) },
		} {
			require.Nil(t, all.take(t.Context(), call("fill", change)), "another %s", name)
		}
		require.Same(t, allowed, all.take(t.Context(), call("fill", nil)))
		require.Nil(t, all.take(t.Context(), call("second fill", nil)))
	})
}

func TestAFillTakesNoOldDecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all twins
		all.offer(call("validate", nil))(&Decision{})
		<-time.After(2 * twinLag)
		require.Nil(t, all.take(t.Context(), call("fill", nil)))

		refused := &Decision{Refusals: []Finding{Join.says("no")}}
		all.offer(call("earlier try", nil))(refused)
		require.Nil(t, all.take(t.Context(), call("fill", nil)))

		share := all.offer(call("validate", nil))
		time.AfterFunc(time.Second, func() { share(refused) })
		require.Same(t, refused, all.take(t.Context(), call("fill", nil)), "one that is still being made is not old")
	})
}
