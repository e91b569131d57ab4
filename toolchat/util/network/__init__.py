"""The way to any server: proxies, certificates, and the words for what goes wrong there."""
