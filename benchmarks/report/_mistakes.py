"""What a row gets wrong: its confusions, and its worst clips."""

import numpy as np
import pandas as pd
from natsort import natsorted

from mfhodg.evaluation._figures import UNDECIDED, are_right, classes_of, predictions, values_of

MAX_MATRIX_CLASSES = 120
MAX_LISTED = 10
TIE = "(tie)"


def confusions(scores: pd.DataFrame) -> pd.Series:
    """How often each pair of true and predicted class occurs, in all trials, commonest first."""
    pairs = pd.DataFrame({"true": scores["label"].to_numpy(), "predicted": predictions(scores)})
    return pairs.replace({"predicted": {UNDECIDED: TIE}}).value_counts()


def commonest(counts: pd.Series) -> pd.DataFrame:
    """The first wrong pairs of `confusions`, each with its `count` and its class's `total`."""
    pairs = counts.reset_index()
    pairs["total"] = pairs.groupby("true")["count"].transform("sum")
    return pairs[pairs["true"] != pairs["predicted"]].head(MAX_LISTED)


def matrix(counts: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`confusions` by true and predicted class, as counts and as shares of the true class.

    Of very many classes it keeps those that are most often mistaken.
    """
    pairs = counts.reset_index()
    wrong = pairs["count"] * (pairs["true"] != pairs["predicted"])
    true = natsorted(wrong.groupby(pairs["true"]).sum().nlargest(MAX_MATRIX_CLASSES).index)
    untested = natsorted(set(pairs["predicted"]) - set(pairs["true"]))
    predicted = [*true, *untested[:MAX_MATRIX_CLASSES]]
    kept = pairs[pairs["true"].isin(true) & pairs["predicted"].isin(predicted)]
    square = kept.pivot(index="true", columns="predicted", values="count")
    square = square.reindex(index=true, columns=predicted).fillna(0).astype(int)
    return square, square.div(counts.groupby("true").sum()[true], axis=0)


def worst(scores: pd.DataFrame) -> pd.DataFrame:
    """The clips whose own class lies furthest under the winner, by `margin`, each listed once.

    A clip is `wrong` in so many of the `tested` trials.
    """
    values = values_of(scores)
    own = pd.Index(classes_of(scores)).get_indexer(scores["label"])
    clips = scores[["clip", "group", "label"]].assign(
        predicted=predictions(scores),
        margin=values.max(axis=1) - values[np.arange(len(values)), own],
        mistaken=~are_right(scores),
    )
    trials = clips.groupby("clip")["mistaken"]
    clips = clips.assign(wrong=trials.transform("sum"), tested=trials.transform("size"))
    ranked = clips[clips["mistaken"]].sort_values("margin", ascending=False, kind="stable")
    listed = ranked.drop_duplicates("clip").head(MAX_LISTED)
    return listed.replace({"predicted": {UNDECIDED: TIE}})
