# Each stage runs its script in pipeline/. A stage may run and find its work done: a job's hash, not
# this file, decides what is trained again. Outputs persist, and each stage replaces its own whole,
# so a failure loses no earlier result.
stages:
  # DVC cannot list the installed library, the helpers that your code imports, the files that runs
  # name, or the runs that a run feeds on. This stage writes their digests, one file for each other
  # stage. `dvc status` always lists it; the others run only when their file changes.
  watch:
    cmd: foldwise stage watch
    always_changed: true
    outs:
      - work/.watched: {persist: true}

  prepare:
    foreach: ${competitions}
    do:
      cmd: foldwise stage prepare ${key}
      deps:
        - pipeline/prepare.py
        - work/.watched/prepare@${key}.json
        - ${item.source}
      params:
        - competitions.${key}.metric
        - competitions.${key}.data
        - competitions.${key}.validation
      outs:
        - work/${key}/prepared: {persist: true}

  preprocess:
    foreach: ${competitions}
    do:
      cmd: foldwise stage preprocess ${key}
      deps:
        - pipeline/preprocess.py
        - features/contractions.csv
        - features/misspellings.csv
        - work/.watched/preprocess@${key}.json
        - work/${key}/prepared
      outs:
        - work/${key}/preprocessed: {persist: true}

  features:
    foreach: ${competitions}
    do:
      cmd: foldwise stage features ${key}
      deps:
        - pipeline/features.py
        - features/custom.py
        - work/.watched/features@${key}.json
        - work/${key}/prepared
      outs:
        - work/${key}/features: {persist: true}

  train:
    foreach: ${runs}
    do:
      cmd: foldwise stage train ${key}
      deps:
        - pipeline/train.py
        - work/.watched/train@${key}.json
        - work/${item.competition}/prepared
        - work/${item.competition}/preprocessed
        - work/${item.competition}/features
      params:
        - runs.${key}
      outs:
        - work/${item.competition}/runs/${key}: {persist: true}

  blend:
    foreach: ${competitions}
    do:
      cmd: foldwise stage blend ${key}
      deps:
        - pipeline/blend.py
        - work/.watched/blend@${key}.json
        - work/${key}/prepared
        - work/${key}/runs
      params:
        - competitions.${key}.metric
        - competitions.${key}.blend
        - competitions.${key}.data
      outs:
        - work/${key}/blend: {persist: true}

  submit:
    foreach: ${competitions}
    do:
      cmd: foldwise stage submit ${key}
      deps:
        - pipeline/submit.py
        - work/.watched/submit@${key}.json
        - ${item.source}
        - work/${key}/prepared
        - work/${key}/blend
      params:
        - competitions.${key}.metric
        - competitions.${key}.data
      outs:
        - ${item.submission}: {persist: true} # cached, so that `dvc checkout` brings it back

  report:
    foreach: ${competitions}
    do:
      cmd: foldwise stage report ${key}
      deps:
        - pipeline/report.py
        - work/.watched/report@${key}.json
        - ${item.submission}
        - work/${key}/prepared
        - work/${key}/preprocessed
        - work/${key}/features
        - work/${key}/runs
        - work/${key}/blend
      params:
        - competitions.${key}
      outs:
        - reports/${key}/index.html: {persist: true}
        - reports/${key}/wrong-labels.csv: {persist: true}
      plots:
        - reports/${key}/plots: {persist: true, x: x, y: y}
      metrics:
        - reports/${key}/metrics.json: {persist: true, cache: false}
