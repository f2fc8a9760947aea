DEV_DIR ?= .dev
export DEV_DIR SET

# Tests run in their own folders, so a relative path would not hold.
ifdef KUBE_BIN
override KUBE_BIN := $(if $(filter /%,$(firstword $(KUBE_BIN))),,$(CURDIR)/)$(KUBE_BIN)
export KUBE_BIN
endif

.PHONY: help demo dev test bench build lint check-generated devcluster

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: devcluster ## Start a local cluster with the guard, walk through the main job, and end
	@exec bin/devcluster --set "$$SET" test/demo.sh

dev: devcluster ## Keep that cluster until Ctrl-C; see .dev/ (or DEV_DIR), and SET is Helm's --set
	@exec bin/devcluster --set "$$SET" --dir "$$DEV_DIR"

test: tools ## Run every test, fetching what they need
	go test -count=1 -timeout=20m -parallel=8 ./...

bench: tools ## Time joins, grants and revocations against writing the same objects directly
	go test -run='^$$' -bench=. -benchtime=50x -timeout=20m ./test/e2e

build: ## Build bin/glowpod-guard and bin/kubectl-glowpod
	go build -o bin/glowpod-guard ./cmd/webhook
	go build -o bin/kubectl-glowpod ./cmd/kubectl-glowpod

lint: ## Run the type check, go vet, golangci-lint and helm lint
	go build ./...
	go vet ./...
	"$$(tools/install.sh golangci-lint)/golangci-lint" run
	"$$(tools/install.sh helm)/helm" lint --quiet --strict charts/glowpod-guard --set tls.caBundle=none

check-generated: ## Fail if a go.mod or go.sum is out of date
	for module in . tools/*/; do go -C $$module mod tidy -diff || exit; done

.PHONY: tools
tools:
	@tools/install.sh control-plane >/dev/null
	@tools/install.sh helm >/dev/null

devcluster: tools
	@go build -o bin/devcluster ./test/devcluster
