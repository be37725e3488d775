"""The recipe: one script for each stage, which `dvc repro`, `foldwise run` and the API all run.

    prepare -> preprocess -> features -> train -> blend -> submit -> report

`foldwise predict` and exported kernels use what the stages saved, and do not run these scripts.
Code that must also reach new rows belongs in `features/custom.py` or `pipeline/models/`.
"""
