name: stillgood
description: Tests prompts, models and agents against the base branch, and says what changed in one comment.
branding: {icon: check-circle, color: green}

inputs:
  args:
    description: Paths and options for `stillgood run`, quoted as in a shell. Nothing in them is expanded.
    default: ""
  against:
    description: The branch to compare with. Empty uses the committed baseline, if there is one.
    default: ${{ github.base_ref }}
  extras:
    description: The package's extras to install beside `prices`, such as `local`.
    default: ""
  working-directory:
    description: Where to run.
    default: .
  name:
    description: Names the comment, the artifact and the cache. Give each job of a matrix its own.
    default: stillgood
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  token:
    description: For the comment. It needs to write to pull requests.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 still good, 1 failed or regressed, 2 bad suite or usage, 3 undecided.
    value: ${{ steps.run.outputs.exit-code }}
  reports:
    description: The folder that holds report.html, report.md and junit.xml, all masked.
    value: ${{ steps.run.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Install stillgood
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH[prices${EXTRAS:+,$EXTRAS}]"

    - name: Restore answers and history
      uses: actions/cache/restore@v5
      with:
        path: .stillgood/*.sqlite*
        key: ${{ inputs.name }}/${{ runner.os }}/${{ github.run_id }}/${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}/${{ runner.os }}/

    - name: Run the suites
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        AGAINST: ${{ inputs.against }}
        STILLGOOD_DIR: ${{ github.workspace }}/.stillgood
      run: python "$GITHUB_ACTION_PATH/action/run.py"

    - name: Save answers and history
      if: always()
      continue-on-error: true
      uses: actions/cache/save@v5
      with:
        path: .stillgood/*.sqlite*
        key: ${{ inputs.name }}/${{ runner.os }}/${{ github.run_id }}/${{ github.run_attempt }}

    - name: Upload the reports
      id: upload
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: |
          ${{ steps.run.outputs.reports }}/report.html
          ${{ steps.run.outputs.reports }}/report.md
          ${{ steps.run.outputs.reports }}/junit.xml
        overwrite: true

    - name: Comment on the pull request
      if: inputs.comment == 'true'
      continue-on-error: true
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.name }}
        REPORTS: ${{ steps.run.outputs.reports }}
        ARTIFACT_URL: ${{ steps.upload.outputs.artifact-url }}
      run: python "$GITHUB_ACTION_PATH/action/comment.py"

    - name: End with the verdict
      shell: bash
      env:
        CODE: ${{ steps.run.outputs.exit-code }}
      run: exit "${CODE:-3}"
