name: upload-artifact
description: Stands in for actions/upload-artifact. It keeps the files in a folder.
inputs:
  name: {required: true}
  path: {required: true}
  overwrite: {default: "false"}
  if-no-files-found: {default: warn}
  retention-days: {default: ""}
runs:
  using: composite
  steps:
    - run: '"$REAL_PYTHON" -I -S "$ARTIFACT_SCRIPT" upload'
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        FILES: ${{ inputs.path }}
        OVERWRITE: ${{ inputs.overwrite }}
