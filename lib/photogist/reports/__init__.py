"""Output files: contact sheets, the HTML gallery, CSV and GraphML."""
