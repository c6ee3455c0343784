version: "2"

run:
  build-tags: [lab, live, bench, soak, sweep]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprintf
        - fmt.Fprintln
        - fmt.Fprint
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        bbolt:
          files: ["!**/internal/store/**", "!$test"]
          deny:
            - {pkg: go.etcd.io/bbolt, desc: only internal/store uses bbolt}
        minio:
          files: ["!**/internal/storage/**", "!$test"]
          deny:
            - {pkg: github.com/minio/minio-go, desc: only internal/storage uses minio-go}
        client-go:
          files: ["!**/internal/kube/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: only internal/kube uses client-go}
        cloud-sdks:
          files: ["!**/internal/cloud/*/**", "!**/internal/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/hetznercloud, desc: only the providers below internal/cloud use cloud SDKs}
            - {pkg: github.com/Azure/azure-sdk-for-go, desc: only the providers below internal/cloud use cloud SDKs}
            - {pkg: google.golang.org/api, desc: only the providers below internal/cloud use cloud SDKs}
        stand-ins:
          list-mode: lax
          files: ["**/internal/sandbox/**"]
          allow: [github.com/k3yard/k3yard/internal/sandbox]
          deny:
            - {pkg: github.com/k3yard/k3yard, desc: the sandbox imports no product package}
        product:
          files: ["!**/internal/sandbox/**", "!**/internal/lab/**", "!**/internal/e2e/**", "!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/k3yard/k3yard/internal/sandbox, desc: the product has no branch for the sandbox}
            - {pkg: github.com/k3yard/k3yard/internal/lab, desc: the product has no branch for the lab}
        front-end:
          files: ["**/web/**", "**/views/**", "!$test"]
          deny:
            - {pkg: github.com/k3yard/k3yard/internal/store, desc: pages and the API go through internal/service}
            - {pkg: github.com/k3yard/k3yard/internal/engine, desc: pages and the API go through internal/service}
        pure:
          files: ["**/internal/plan/**", "**/internal/cluster/**", "**/internal/node/**", "**/internal/outputs/**", "**/internal/importer/**"]
          deny:
            - {pkg: github.com/k3yard/k3yard/internal/store, desc: this package does no I/O}
            - {pkg: github.com/k3yard/k3yard/internal/remote, desc: this package does no I/O}
            - {pkg: github.com/k3yard/k3yard/internal/kube, desc: this package does no I/O}
            - {pkg: github.com/k3yard/k3yard/internal/engine, desc: this package does no I/O}
  exclusions:
    generated: lax
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
