# From the repository's root: conda env create -f environment.yml
name: trustbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - transformers>=5.13
  - matplotlib-base>=3.10
  - numpy>=2.0
  - pandas>=2.2
  - scikit-learn>=1.6
  - scipy>=1.16
  - papermill>=2.6
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4
  - nbval>=0.11
  - pip
  - pip:
      - --editable .[book,cluster,course,full,test,trl]
