"""The chat's Textual app.

Imports point rightwards: app > startup > commands > screens > chat > dialogs > widgets > render.
"""
