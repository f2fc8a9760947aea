version: "2"
run:
  build-tags: [install, packets]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        pure:
          files: ["**/internal/project/**", "**/internal/network/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: the pure packages import no client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the pure packages import no client}
    errcheck:
      exclude-functions: [(*os.File).Close, (io.Closer).Close, (*net.TCPListener).Close, (*net.conn).Close]
    forbidigo:
      forbid:
        - {pattern: '^time\.Sleep$', msg: wait on a condition}
        - {pattern: '\.Skip(f|Now)?$', msg: a test whose component is missing fails}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [glowpod.dev/guard]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
