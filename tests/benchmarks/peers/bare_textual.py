"""The least that a Textual chat can be. Its start is the floor of toolchat's."""

import gc


def main():
    gc.disable()
    from textual.app import App
    from textual.widgets import Static, TextArea

    class Bare(App):
        def compose(self):
            yield Static("mock")
            yield TextArea()

    Bare().run()


if __name__ == "__main__":
    main()
