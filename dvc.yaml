# Dependencies here are coarse. A job's hash (foldwise/jobs/plan.py) decides what is trained again.
# Outputs persist, and each stage replaces its own whole, so a failure loses no earlier result.
stages:
  # Digests of the modules that each stage imports, your helpers among them, and of the files that
  # runs name. `dvc status` always lists this stage; the others run only when a digest changes.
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
        - work/.watched/prepare@${key}.json
        - ${item.source}
      params:
        - competitions.${key}.metric
        - competitions.${key}.data
        - competitions.${key}.validation
      outs:
        - work/${key}/prepared: {persist: true}

  features:
    foreach: ${competitions}
    do:
      cmd: foldwise stage features ${key}
      deps:
        - work/.watched/features@${key}.json
        - work/${key}/prepared
        - features
      outs:
        - work/${key}/features: {persist: true}

  train:
    foreach: ${runs}
    do:
      cmd: foldwise stage train ${key}
      deps:
        - work/.watched/train@${key}.json
        - work/${item.competition}/prepared
        - work/${item.competition}/features
        - features
        - notebooks
        - pipeline/scoring/custom.py # a run may choose its epoch by the metric
      params:
        - runs
      outs:
        - work/${item.competition}/runs/${key}: {persist: true}

  blend:
    foreach: ${competitions}
    do:
      cmd: foldwise stage blend ${key}
      deps:
        - work/.watched/blend@${key}.json
        - work/${key}/prepared
        - work/${key}/runs
        - pipeline/scoring
      params:
        - runs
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
        - work/.watched/report@${key}.json
        - ${item.submission}
        - work/${key}/prepared
        - work/${key}/runs
        - work/${key}/blend
        - pipeline/scoring
      params:
        - runs
        - competitions.${key}
      outs:
        - reports/${key}/index.html: {persist: true}
        - reports/${key}/wrong-labels.csv: {persist: true}
      plots:
        - reports/${key}/plots: {persist: true, x: x, y: y}
      metrics:
        - reports/${key}/metrics.json: {persist: true, cache: false}
