DEV_DIR ?= .dev
export DEV_DIR SET
CONTROLLER_GEN = "$$(go -C tools/controller-gen tool -n controller-gen)"

# Tests run in their own folders, so a relative path would not hold.
ifdef KUBE_BIN
override KUBE_BIN := $(if $(filter /%,$(firstword $(KUBE_BIN))),,$(CURDIR)/)$(KUBE_BIN)
export KUBE_BIN
endif

.PHONY: help demo dev test soak bench build lint generate check-generated devcluster

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: devcluster ## Start a local cluster with the guard, walk through the main job, and end
	@exec bin/devcluster --set "$$SET" test/demo.sh

dev: devcluster ## Keep that cluster until Ctrl-C; see .dev/ (or DEV_DIR), and SET is Helm's --set
	@exec bin/devcluster --set "$$SET" --dir "$$DEV_DIR"

test: tools ## Run every test, fetching what they need
	go test -count=1 -timeout=30m -parallel=8 ./...

soak: tools ## Run 2,000 random operations through 50 faults; SEED picks them
	go test -count=1 -timeout=60m -v -run=TestRandomOperationsThroughFaults$$ ./test/e2e -operations=2000 -faults=50 -seed=$(or $(SEED),1)

bench: tools ## Time joins, grants and revocations against writing the same objects directly
	go test -run='^$$' -bench=. -benchtime=50x -timeout=20m ./test/e2e

build: ## Build bin/glowpod-guard and bin/kubectl-glowpod
	go build -o bin/glowpod-guard ./cmd/webhook
	go build -o bin/kubectl-glowpod ./cmd/kubectl-glowpod

lint: ## Run the type check, go vet, golangci-lint and helm lint
	linter="$$(tools/install.sh golangci-lint)/golangci-lint" && for module in . test/fluxapply; do \
		(cd $$module && go build -o /dev/null ./... && go vet ./... && "$$linter" run) || exit; \
	done
	"$$(tools/install.sh helm)/helm" lint --quiet --strict charts/glowpod-guard --set tls.caBundle=none

generate: ## Write the Project's CRD and deep-copy code from its Go type
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=charts/glowpod-guard/templates

check-generated: ## Fail if a generated file, a go.mod or a go.sum is out of date
	$(CONTROLLER_GEN) object paths=./api/... output:stdout | diff - api/v1alpha1/zz_generated.deepcopy.go
	$(CONTROLLER_GEN) crd paths=./api/... output:stdout | diff - charts/glowpod-guard/templates/guard.glowpod.dev_projects.yaml
	for module in . test/fluxapply tools/*/; do go -C $$module mod tidy -diff || exit; done

.PHONY: tools
tools:
	@tools/install.sh control-plane >/dev/null
	@tools/install.sh helm >/dev/null

devcluster: tools
	@go build -o bin/devcluster ./test/devcluster
