# Dependencies here are coarse. A job's hash (pipeline/jobs/plan.py) decides what is trained again.
# Outputs persist, and each stage replaces its own whole, so a failure loses no earlier result.
stages:
  prepare:
    foreach: ${competitions}
    do:
      cmd: foldwise stage prepare ${key}
      deps:
        - ${item.source}
        - pipeline/competitions
        - pipeline/folds.py
        - pipeline/rows.py
        - pipeline/settings/competition.py
        - pipeline/stages/prepare.py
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
        - work/${key}/prepared
        - features
        - pipeline/featurizer.py
        - pipeline/stages/features.py
      outs:
        - work/${key}/levels/L0: {persist: true}

  train:
    foreach: ${runs}
    do:
      cmd: foldwise stage train ${key}
      deps:
        - work/${item.competition}/prepared
        - work/${item.competition}/levels/L${item.below}
        - features
        - notebooks
        - pipeline/jobs
        - pipeline/models
        - pipeline/neural
        - pipeline/scoring/custom.py # a run may choose its epoch by the metric
        - pipeline/scoring/metrics.py
        - pipeline/settings
        - pipeline/rows.py
        - pipeline/stages/train.py
      params:
        - runs.${key}
      outs:
        - work/${item.competition}/levels/L${item.level}/${key}: {persist: true}

  blend:
    foreach: ${competitions}
    do:
      cmd: foldwise stage blend ${key}
      deps:
        - work/${key}/prepared
        - work/${key}/levels
        - features/tokens.py
        - pipeline/results.py
        - pipeline/scoring
        - pipeline/settings/blend.py
        - pipeline/stages/blend.py
      params:
        - runs
        - competitions.${key}.blend
        - competitions.${key}.data
      outs:
        - work/${key}/blend: {persist: true}

  submit:
    foreach: ${competitions}
    do:
      cmd: foldwise stage submit ${key}
      deps:
        - ${item.source}
        - work/${key}/prepared
        - work/${key}/blend
        - pipeline/competitions
        - pipeline/stages/submit.py
      params:
        - competitions.${key}.data
      outs:
        - ${item.submission}: {persist: true, cache: false}

  report:
    foreach: ${competitions}
    do:
      cmd: foldwise stage report ${key}
      deps:
        - ${item.submission}
        - work/${key}/prepared
        - work/${key}/levels
        - work/${key}/blend
        - pipeline/report
        - pipeline/scoring
        - pipeline/stages/report.py
      outs:
        - reports/${key}/index.html: {persist: true}
        - reports/${key}/wrong-labels.csv: {persist: true}
      plots:
        - reports/${key}/plots: {persist: true, x: x, y: y}
      metrics:
        - reports/${key}/metrics.json: {persist: true, cache: false}
