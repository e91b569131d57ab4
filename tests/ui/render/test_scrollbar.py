from hypothesis import given
from hypothesis import strategies as st

from toolchat.ui.render.block import EMPTY_ROW, Block
from toolchat.ui.render.scrollbar import Scrollbar
from toolchat.ui.render.viewport import Viewport

HEIGHT = 20


class Rows(Block):
    def __init__(self, count, guess=None):
        self._count = count
        self._guess = guess or count
        self.guesses = 0

    def draw(self, width):
        return [EMPTY_ROW] * self._count

    def estimate_height(self, width):
        self.guesses += 1
        return self._guess


class View:
    def __init__(self, blocks):
        self.viewport = Viewport(blocks, follow=False)
        self.scrollbar = Scrollbar(self.viewport)
        self.paint()

    def paint(self):
        self.visible = self.viewport.find_visible_rows(HEIGHT)
        self.scrollbar.place_thumb(self.visible, HEIGHT)
        return self.scrollbar.thumb

    def scroll(self, rows):
        self.viewport.scroll_from(self.visible[0], rows)
        return self.paint()


def test_the_thumb_follows_rows_and_not_blocks():
    view = View([Rows(1000), *(Rows(1) for _ in range(1000))])
    assert view.scroll(990) == range(9, 11)


def test_the_thumb_touches_an_end_only_when_the_text_does():
    view = View([Rows(5000)])
    assert view.scroll(1).start == 1
    assert view.scroll(4978).stop == HEIGHT - 1
    assert view.scroll(1).stop == HEIGHT


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1, max_size=20))
def test_wrong_guesses_never_move_the_thumb_against_the_text(sizes):
    view = View([Rows(count, guess) for count, guess in sizes])
    starts = [view.scroll(7).start for _ in range(200)]
    assert starts == sorted(starts)


def test_a_dragged_thumb_stays_where_it_is_put():
    view = View([Rows(3) for _ in range(2000)])
    for start in range(HEIGHT - 1):
        view.scrollbar.drag_thumb(start)
        assert view.paint().start == start


def test_a_frame_guesses_only_the_new_blocks():
    blocks = [Rows(3) for _ in range(1000)]
    view = View(blocks)
    blocks.append(Rows(3))
    view.paint()
    assert {block.guesses for block in blocks} == {1}
