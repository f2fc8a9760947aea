# Needs BuildKit, the default since Docker 23: docker build .
# To use a binary that `make dist` has built, in place of the first stage:
# docker build --build-context build=dist/linux_amd64 .
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /glowpod-guard ./cmd/webhook

FROM scratch
LABEL org.opencontainers.image.title="Glowpod Guard" org.opencontainers.image.licenses="Apache-2.0"
COPY LICENSE /
COPY --from=build --chmod=0755 /glowpod-guard /
USER 65532:65532
ENTRYPOINT ["/glowpod-guard"]
