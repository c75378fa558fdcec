title: Trust, but Rerun
author: the Trust, but Rerun maintainers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", ".*/**"]
execute:
  execute_notebooks: "off"
parse:
  myst_enable_extensions: [dollarmath, amsmath, colon_fence, html_admonition, html_image]
html:
  extra_footer: Prose under CC BY 4.0, code under the MIT licence.
launch_buttons:
  notebook_interface: ""
sphinx:
  recursive_update: true  # else the theme options below erase Jupyter Book's own
  extra_extensions: [sphinx-mathjax-offline, trustbook.site.extension]
  config:
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [search.js, reading.js]
    html_use_index: false  # it would be empty: the glossary and the search do its job
    html_theme_options:
      navbar_persistent: []  # removes a second search bar
    nb_render_markdown_format: myst
    suppress_warnings: [mystnb.unknown_mime_type]  # a slider has a form for JupyterLab too
    myst_dmath_allow_digits: false
    myst_heading_anchors: 3
