usage:
  mandatory-flags:
    desc: The profile keeps finished results safe when a job fails.
    flags: --profile profiles/local
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
