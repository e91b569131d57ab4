"""Options, environment and files, resolved into settings. Cheap to import: the first paint waits for it."""
