# The archives that `make release VERSION=v1.2.0` builds, through scripts/release.
version: 2
project_name: useby
dist: dist/.goreleaser

# A snapshot needs no git tag or remote, and publishes nothing.
snapshot:
  version_template: "{{ .Env.VERSION }}"
release:
  disable: true

builds:
  - main: ./cmd/useby
    goos: [darwin, linux, windows]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/useby/useby/internal/cli.release={{ .Version }}"]
    # 2000-01-01, as for the other files.
    mod_timestamp: "946684800"
    hooks:
      # Each platform links different modules.
      post: go run ./scripts/licences {{ .Os }} {{ .Arch }} dist/.goreleaser/licences_{{ .Os }}_{{ .Arch }}

archives:
  - name_template: "useby_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    # A fixed owner, mode and time make the same source give the same archive.
    builds_info: {owner: root, group: root, mode: 0755}
    files:
      - src: dist/.goreleaser/licences_{{ .Os }}_{{ .Arch }}
        dst: THIRD_PARTY_LICENSES
        info: &text {owner: root, group: root, mode: 0644, mtime: "2000-01-01T00:00:00Z"}
      - {src: LICENSE, info: *text}
      - {src: README.md, info: *text}
      - {src: CONTRIBUTING.md, info: *text}
      - {src: docs, info: *text}

checksum:
  name_template: checksums.txt
