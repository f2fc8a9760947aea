#!/usr/bin/env bash
# The main job, with kubectl, on the cluster that `make demo` starts. Any step that goes otherwise fails it.
set -euo pipefail

step() { printf '\n== %s\n' "$*"; }

# expect passes|fails PATTERN COMMAND...: show the command and its output, and check both.
expect() {
  local wanted=$1 pattern=$2 output got=passes
  shift 2
  echo "\$ $*"
  output=$("$@" 2>&1) || got=fails
  echo "$output"
  if [[ $got != "$wanted" || ! $output =~ $pattern ]]; then
    echo "The demo went wrong: expected that this $wanted and prints /$pattern/." >&2
    exit 1
  fi
}
run() { expect passes "$@"; }
refused() { expect fails "$@"; }

# audit FIELDS FILTER...: show these fields of the last audit line that matches every filter.
audit() {
  local fields=$1 lines
  shift
  lines=$(<"$GUARD_LOG")
  for filter; do
    lines=$(grep -F -- "$filter" <<<"$lines") || { echo "The demo went wrong: no audit line has $*." >&2; exit 1; }
  done
  tail -n 1 <<<"$lines" | grep -oE "\"($fields)\":\"[^\"]*\"" | paste -s -d , - | sed 's/.*/{&}/'
}
decision() { audit 'msg|user|operation|name|decision|rule' '"msg":"admission"' "$@"; }
change() { audit 'msg|by|namespace|subject|role|change' '"msg":"changed access"' "$@"; }

label=hub.glowpod.dev/project
for namespace in payments-prod payments-staging elsewhere; do
  kubectl create namespace $namespace >/dev/null
done
# carol administers one namespace of the project. mallory has one of her own, and may label it.
kubectl create rolebinding carol --namespace payments-prod --clusterrole admin --user carol >/dev/null
kubectl create rolebinding mallory --namespace elsewhere --clusterrole cluster-admin --user mallory >/dev/null

step "1. Found a project by labelling a namespace, and give it three members"
run labeled kubectl label namespace payments-prod $label=payments
run created kubectl glowpod member add --project payments --user alice --role owner
run created kubectl glowpod member add --project payments --user bob --role member
run created kubectl glowpod member add --project payments --group auditors --role read-only

step "2. Add a second namespace: its bindings and policies exist when the command returns"
run labeled kubectl label namespace payments-staging $label=payments
run '(glowpod-project-payments-.*){3}block-cloud-metadata.*project-isolation' \
  kubectl get rolebindings,networkpolicies --namespace payments-staging --output name

step "3. A member can work there, and cannot once the label is removed"
run '^yes' kubectl auth can-i create deployments --namespace payments-staging --as bob
run unlabeled kubectl label namespace payments-staging $label-
refused '^no' kubectl auth can-i create deployments --namespace payments-staging --as bob
run labeled kubectl label namespace payments-staging $label=payments

step "4. A misnamed binding is refused with the right name, and one without its labels is patched"
refused '\[binding-name\].*must be named "(glowpod-project-payments-[0-9a-f]{12})"' \
  kubectl create rolebinding glowpod-project-payments-dave --namespace payments-prod --clusterrole edit --user dave
dave=${BASH_REMATCH[1]}
run created kubectl create rolebinding "$dave" --namespace payments-prod --clusterrole edit --user dave
run 'managed-by=glowpod.*member-role=member' kubectl get rolebinding "$dave" --namespace payments-prod --show-labels --no-headers

step "5. The admin of one namespace cannot grant the whole project, and a stranger cannot join it"
echo "# carol administers payments-prod. mallory administers elsewhere, and may label it."
refused '\[grant\]' kubectl glowpod member add --project payments --namespace payments-prod --user carol --role owner --as carol
refused '\[join\]' kubectl label namespace elsewhere $label=payments --as mallory

step "6. The audit lines name who did each of these (some fields left out)"
decision '"user":"admin"' '"name":"payments-prod"' '"decision":"allowed"'
change '"by":"admin"' '"subject":"User:alice"' '"namespace":"payments-prod"' '"change":"added"'
change '"by":"admin"' '"subject":"User:bob"' '"namespace":"payments-staging"' '"change":"added"'
change '"by":"admin"' '"subject":"User:bob"' '"namespace":"payments-staging"' '"change":"removed"'
decision '"user":"admin"' '"decision":"denied"' '"rule":"binding-name"'
decision '"user":"admin"' "\"name\":\"$dave\"" '"decision":"patched"'
decision '"user":"carol"' '"decision":"denied"' '"rule":"grant"'
decision '"user":"mallory"' '"decision":"denied"' '"rule":"join"'
