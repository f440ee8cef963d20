# Copy into .gitlab-ci.yml, and set the model's key as a masked CI/CD variable.
stillgood:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0" # The merge base must be in the clone.
    STILLGOOD_SOURCE: git+https://github.com/OWNER/stillgood # Replace OWNER, and pin a commit.
  cache:
    key: stillgood-$CI_COMMIT_REF_SLUG
    fallback_keys: [stillgood-$CI_DEFAULT_BRANCH]
    # Lets merge requests start from a protected branch's cache. Anyone who can push can then write to it.
    unprotect: true
    paths: [.stillgood/]
    when: always
  before_script:
    - pip install "stillgood[prices] @ $STILLGOOD_SOURCE"
  script:
    - |
      set -- --report stillgood.xml --report stillgood.html
      # A merged-results pipeline tests a merge with the target's tip, so that is its base.
      base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      if [ -n "$base" ]; then set -- "$@" --against "$base"; fi
      # A schedule asks the model again, to catch it changing under an unchanged prompt.
      if [ "$CI_PIPELINE_SOURCE" = schedule ]; then set -- "$@" --fresh; fi
      stillgood run "$@"
  artifacts:
    when: always
    expose_as: stillgood report
    paths: [stillgood.html]
    reports:
      junit: stillgood.xml
