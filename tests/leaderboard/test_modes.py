from arcadebench.contract.game import find_game
from arcadebench.games.micromouse.scoring import MouseScorer, _losses
from arcadebench.leaderboard.compare import modes_table


def row_of(*scored):
    scores = [(find_game("micromouse").mode(options), score) for options, score in scored]
    row = {"name": "m", "measure": "Score", "games": 14, "scores": {mode.title: score for mode, score in scores}}
    return row | _losses(scores) | {"note": MouseScorer.losses_note}


def test_a_loss_agrees_with_the_rounded_scores_and_says_which_run_would_split_it():
    ends = ({}, 10.04), ({"view": "pixels", "clock": "wall"}, 6.96)
    table = modes_table([row_of(*ends)])
    assert table.rows[0][2:5] == ["10.0", "7.0", "3.0"] and table.headings[4] == "Lost to sight and time"
    assert "--view pixels" in table.note
    both = modes_table([row_of(*ends), row_of(*ends, ({"view": "pixels"}, 8))])
    assert [row[both.headings.index("Lost to sight")] for row in both.rows] == ["-", "2.0"]
    assert "A dash is a missing run. What is lost to sight needs" in both.note
