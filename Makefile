DEV_DIR ?= .dev
PLATFORMS ?= $(shell go env GOOS)/$(shell go env GOARCH)
export DEV_DIR SET

# Tests run in their own folders, so a relative path would not hold.
ifdef KUBE_BIN
override KUBE_BIN := $(if $(filter /%,$(firstword $(KUBE_BIN))),,$(CURDIR)/)$(KUBE_BIN)
export KUBE_BIN
endif

.PHONY: help demo dev test test-install test-packets test-alerts soak bench build dist lint generate check-generated devcluster

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: devcluster ## Start a local cluster with the guard, walk through the main job, and end
	@exec bin/devcluster --set "$$SET" test/demo.sh

dev: devcluster ## Keep that cluster until Ctrl-C; see .dev/ (or DEV_DIR), and SET is Helm's --set
	@exec bin/devcluster --set "$$SET" --dir "$$DEV_DIR"

test: tools ## Run every Go test that needs no root, fetching what they need
	go test -count=1 -timeout=30m -parallel=8 ./...

# The network namespace holds the pods' and the Service's addresses, and has no route out.
test-install: tools build dist ## As root: build the image, and install it with Helm and cert-manager
	@tools/install.sh buildah >/dev/null
	cd / && go mod download $$(sed -n 's/^const ciliumModule = "\(.*\)"/\1/p' "$(CURDIR)/test/e2e/cilium_test.go")
	go -C test/certmanager build -o ../../bin/certmanager .
	go test -count=1 -timeout=15m -parallel=8 -tags=install -exec='unshare --net' -run='^TestInstall' ./test/e2e

test-packets: tools build ## As root: send TCP between network namespaces, under kube-router's enforcement
	KUBE_ROUTER="$$(CGO_ENABLED=0 go -C tools/kube-router tool -n kube-router)" \
		go test -count=1 -timeout=15m -tags=packets -exec='unshare --net' -run='^TestPackets$$' ./test/e2e

test-alerts: ## Check and test the alert rules with promtool
	promtool="$$(tools/install.sh promtool)/promtool" && \
		"$$promtool" check rules charts/glowpod-guard/monitoring/alerts.yaml && "$$promtool" test rules test/alerts.yaml

soak: tools ## Run 2,000 random operations through 50 faults; SEED picks them
	go test -count=1 -timeout=60m -v -run=TestRandomOperationsThroughFaults$$ ./test/e2e -operations=2000 -faults=50 -seed=$(or $(SEED),1)

bench: tools ## Time the guard against writing the same objects directly; BENCH picks others, and PEER adds a peer's flags
	go test -run='^$$' -bench='$(or $(BENCH),Compare|GrantAndRevoke|Refusal)' -benchtime=1x -timeout=90m ./test/e2e $(PEER)

build: ## Build bin/glowpod-guard and bin/kubectl-glowpod
	go build -o bin/glowpod-guard ./cmd/webhook
	go build -o bin/kubectl-glowpod ./cmd/kubectl-glowpod

dist: ## Build release archives into dist/, for this machine or for PLATFORMS="linux/arm64 darwin/arm64"
	tools/dist.sh $(PLATFORMS)

lint: ## Run the type check, go vet, golangci-lint and helm lint
	linter="$$(tools/install.sh golangci-lint)/golangci-lint" && for module in . test/fluxapply test/certmanager; do \
		(cd $$module && go build -o /dev/null ./... && go vet -tags=install,packets ./... && "$$linter" run) || exit; \
	done
	"$$(tools/install.sh helm)/helm" lint --quiet --strict charts/glowpod-guard

generate: ## Write the CRD and deep-copy code, the chart's schema and reference, manifests/, certs/ and the plot
	tools/generate.sh .

check-generated: ## Fail if a generated file, a go.mod or a go.sum is out of date
	fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && cp -R go.mod go.sum api charts docs "$$fresh" && tools/generate.sh "$$fresh" && \
		for folder in api charts docs manifests certs; do diff -r $$folder "$$fresh/$$folder" || exit; done
	for module in . test/fluxapply test/certmanager tools/*/; do go -C $$module mod tidy -diff || exit; done

.PHONY: tools
tools:
	@tools/install.sh control-plane >/dev/null
	@tools/install.sh helm >/dev/null

devcluster: tools
	@test -e bin/devcluster || echo "Compiling the guard (once, a few minutes)." >&2
	@go build -o bin/devcluster ./test/devcluster
