usage:
  mandatory-flags:
    desc: None. With `--config scale=quick` a run takes a few minutes.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
