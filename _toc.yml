format: jb-book
root: book/welcome
parts:
  - caption: Results
    chapters:
      - file: book/scoreboard
  - caption: "Part I: Foundations"
    chapters:
      - file: book/part-1
      - file: notebooks/01-synthetic-data
      - file: notebooks/02-syre
      - file: notebooks/03-rope
  - caption: Reference
    chapters:
      - file: book/rerunning
      - file: book/references
