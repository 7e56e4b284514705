"""Signs of low effort or automation, as participants.csv names them. None excludes by default."""

# Each is raised where its column is true or above 0.
SIGNALS = {
    "tab_switches": "left the tab",
    "one_side": "always gave the same answer",
    "constant_timing": "answered at an even pace",
    "clock_ahead": "had a clock that ran ahead",
    "copied": "copied texts",
    "pasted": "pasted a comment",
    "no_input": "answered with no real pointer, touch or key",
    "no_script": "answered with no script",
    "translated": "translated the page",
    "webdriver": "used an automated browser",
}
