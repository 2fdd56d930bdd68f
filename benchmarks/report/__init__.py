"""Results for the eye: tables, plots and the HTML page."""
