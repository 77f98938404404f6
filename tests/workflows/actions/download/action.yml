name: download-artifact
description: Stands in for actions/download-artifact. It takes the files from a folder.
inputs:
  name: {default: ""}
  pattern: {default: ""}
  path: {default: .}
  merge-multiple: {default: "false"}
runs:
  using: composite
  steps:
    - run: '"$REAL_PYTHON" -I -S "$ARTIFACT_SCRIPT" download'
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        PATTERN: ${{ inputs.pattern }}
        TARGET: ${{ inputs.path }}
        MERGE: ${{ inputs.merge-multiple }}
