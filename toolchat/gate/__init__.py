"""Every call takes the same path through the gate.

`batch` leads it through `validate`, `decide`, `execute` and `results`, in that order. `policy`
gives the verdict, from the `rules`, `guards`, `grants`, `switches` and `trust`. `review` warns of
rules that cannot work.
"""
