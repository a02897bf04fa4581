version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nilerr, revive, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [producto] # Spanish, in a list of column names
    depguard: # the layers of docs/architecture.md, from the bottom; tests may import anything
      rules:
        values:
          list-mode: lax
          files: ["**/internal/schema/**", "**/internal/column/**", "**/internal/change/**", "**/internal/render/**", "**/internal/secret/**", "**/internal/storage/**", "**/internal/project/**", "!$test"]
          allow:
            - github.com/tarndata/tarn/internal/schema
            - github.com/tarndata/tarn/internal/column
            - github.com/tarndata/tarn/internal/change
            - github.com/tarndata/tarn/internal/render
            - github.com/tarndata/tarn/internal/secret
            - github.com/tarndata/tarn/internal/storage
            - github.com/tarndata/tarn/internal/project
          deny:
            - {pkg: github.com/tarndata/tarn/internal/, desc: "values, files and definitions as written import nothing above them"}
        compile:
          list-mode: lax
          files: ["**/internal/compile/**", "!$test"]
          allow:
            - github.com/tarndata/tarn/internal/schema
            - github.com/tarndata/tarn/internal/change
            - github.com/tarndata/tarn/internal/compile
          deny:
            - {pkg: github.com/tarndata/tarn/internal/, desc: "compiling does no I/O"}
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - github.com/tarndata/tarn/internal/schema
            - github.com/tarndata/tarn/internal/column
            - github.com/tarndata/tarn/internal/change
            - github.com/tarndata/tarn/internal/render
            - github.com/tarndata/tarn/internal/secret
            - github.com/tarndata/tarn/internal/storage
            - github.com/tarndata/tarn/internal/project
            - github.com/tarndata/tarn/internal/compile
            - github.com/tarndata/tarn/internal/engine
          deny:
            - {pkg: github.com/tarndata/tarn/internal/, desc: "an engine knows plans, and not the lake"}
        lake:
          list-mode: lax
          files: ["**/internal/lake/**", "!$test"]
          allow:
            - github.com/tarndata/tarn/internal/schema
            - github.com/tarndata/tarn/internal/column
            - github.com/tarndata/tarn/internal/change
            - github.com/tarndata/tarn/internal/render
            - github.com/tarndata/tarn/internal/secret
            - github.com/tarndata/tarn/internal/storage
            - github.com/tarndata/tarn/internal/project
            - github.com/tarndata/tarn/internal/compile/plan
            - github.com/tarndata/tarn/internal/engine$
            - github.com/tarndata/tarn/internal/engine/move
            - github.com/tarndata/tarn/internal/lake
          deny:
            - {pkg: github.com/tarndata/tarn/internal/, desc: "the lake knows no engine but its interface"}
        operator:
          list-mode: lax
          files: ["**/internal/operator/**", "!$test"]
          allow:
            - github.com/tarndata/tarn/internal/schema
            - github.com/tarndata/tarn/internal/column
            - github.com/tarndata/tarn/internal/change
            - github.com/tarndata/tarn/internal/render
            - github.com/tarndata/tarn/internal/secret
            - github.com/tarndata/tarn/internal/storage
            - github.com/tarndata/tarn/internal/project
            - github.com/tarndata/tarn/internal/compile
            - github.com/tarndata/tarn/internal/engine$
            - github.com/tarndata/tarn/internal/lake
            - github.com/tarndata/tarn/internal/operator
          deny:
            - {pkg: github.com/tarndata/tarn/internal/, desc: "operators know no engine but its interface, and no kind of definition"}
        define:
          list-mode: lax
          files: ["**/internal/define/**", "!$test"]
          allow:
            - github.com/tarndata/tarn/internal/schema
            - github.com/tarndata/tarn/internal/column
            - github.com/tarndata/tarn/internal/change
            - github.com/tarndata/tarn/internal/render
            - github.com/tarndata/tarn/internal/secret
            - github.com/tarndata/tarn/internal/storage
            - github.com/tarndata/tarn/internal/project
            - github.com/tarndata/tarn/internal/compile
            - github.com/tarndata/tarn/internal/lake
            - github.com/tarndata/tarn/internal/operator
            - github.com/tarndata/tarn/internal/define
          deny:
            - {pkg: github.com/tarndata/tarn/internal/, desc: "front ends link no engine"}
        steps:
          list-mode: lax
          files: ["**/internal/identity/**", "**/internal/ingest/**", "**/internal/activate/**", "**/internal/erase/**", "**/internal/read/**", "!$test"]
          allow:
            - github.com/tarndata/tarn/internal/schema
            - github.com/tarndata/tarn/internal/column
            - github.com/tarndata/tarn/internal/change
            - github.com/tarndata/tarn/internal/render
            - github.com/tarndata/tarn/internal/secret
            - github.com/tarndata/tarn/internal/storage
            - github.com/tarndata/tarn/internal/project
            - github.com/tarndata/tarn/internal/compile
            - github.com/tarndata/tarn/internal/engine$
            - github.com/tarndata/tarn/internal/lake
            - github.com/tarndata/tarn/internal/operator
            - github.com/tarndata/tarn/internal/define
            - github.com/tarndata/tarn/internal/identity
            - github.com/tarndata/tarn/internal/ingest
          deny:
            - {pkg: github.com/tarndata/tarn/internal/, desc: "only the pipeline picks an engine and commits a pass"}
        pipeline:
          list-mode: lax
          files: ["**/internal/pipeline/**", "!$test"]
          deny:
            - {pkg: github.com/tarndata/tarn/internal/author, desc: "the pipeline knows none of its callers"}
            - {pkg: github.com/tarndata/tarn/internal/schedule, desc: "the pipeline knows none of its callers"}
            - {pkg: github.com/tarndata/tarn/internal/server, desc: "the pipeline knows none of its callers"}
            - {pkg: github.com/tarndata/tarn/internal/cli, desc: "the pipeline knows none of its callers"}
        callers:
          list-mode: lax
          files: ["**/internal/author/**", "**/internal/schedule/**", "**/internal/server/**", "**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/tarndata/tarn/internal/engine/duck, desc: "callers reach an engine through the pipeline"}
            - {pkg: github.com/tarndata/tarn/internal/engine/spark, desc: "callers reach an engine through the pipeline"}
formatters:
  enable: [gofmt]
