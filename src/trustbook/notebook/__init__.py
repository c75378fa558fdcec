"""What every chapter's cells share. A notebook starts from `trustbook.notebook.run.Run`."""

import warnings

# Libraries ask tqdm for a widget, and its fallback to text is just what the book wants.
warnings.filterwarnings("ignore", message="IProgress not found")
