"""The decoder on made-up evidence, where the right answer is known."""

import gc
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from mfhodg.temporal import _decoder
from mfhodg.temporal._decoder import Chains, Decoder

CHAINS = Chains(
    lengths=np.array([6, 6]),
    thresholds=np.full(2, 0.3),
    costs=np.full(2, 0.4),
    ordered=np.ones(2, bool),
    holds=np.zeros(2, bool),
    waits=np.full(2, 3),
    lull_steps=1,
    unit=0.3,
    sharpness=10.0,
)
STEADY = replace(CHAINS, ordered=np.zeros(2, bool))


def action(code, steps=9, strength=0.6, parts=(0, 1, 2)):
    evidence = np.zeros((steps, 2, 3))
    evidence[np.arange(steps), code, np.array(parts)[np.arange(steps) * 3 // steps]] = strength
    return [(own, 1.0, 1.0) for own in evidence]


def rest(steps):
    return [(np.zeros((2, 3)), 0.0, 0.0)] * steps


def decoded(steps, chains=CHAINS, *, live=False):
    decoder = Decoder(chains, 3)
    found = []
    for step in steps:
        decoder.push(*step)
        found += decoder.ended() if live else []
    return [(one.code, one.start, one.end) for one in found + decoder.finish()]


@pytest.mark.parametrize("live", [False, True])
def test_repeats_and_actions_of_any_length_are_found_apart(live):
    steps = rest(4) + action(0) + action(0) + action(1, 90) + rest(5) + action(0, 6)
    assert decoded(steps, live=live) == [(0, 4, 13), (0, 13, 22), (1, 22, 112), (0, 117, 123)]


def test_a_steady_action_is_one_until_it_pauses():
    steps = action(0) + action(0) + rest(2) + action(0)
    assert decoded(steps, STEADY, live=True) == [(0, 0, 18), (0, 20, 29)]


def test_a_hold_stays_within_an_action_that_was_taught_with_one():
    steps = action(0)[:5] + rest(8) + action(0)[5:]
    assert decoded(steps, replace(CHAINS, holds=np.ones(2, bool))) == [(0, 0, 17)]


@pytest.mark.parametrize(
    "steps", [action(0, strength=0.2), action(0, parts=(2, 1, 0)), action(0)[:3]], ids=range(3)
)
def test_a_faint_reversed_or_broken_off_action_is_background(steps):
    assert decoded(rest(5) + steps + rest(5)) == []


def test_an_action_is_given_once_when_its_wait_is_over():
    decoder = Decoder(CHAINS, 3)
    given = []
    for step in action(1) + rest(20):
        decoder.push(*step)
        given.append(len(decoder.ended()))
    assert np.flatnonzero(given).tolist() == [9 + 3 - 1]
    assert decoder.finish() == []


def test_more_evidence_is_more_probable():
    shares = []
    for strength in (0.31, 0.45, 0.9):
        decoder = Decoder(CHAINS, 3)
        for step in action(0, strength=strength):
            decoder.push(*step)
        shares.append(decoder.finish()[0].probability)
    assert 0.45 < shares[0] < 0.55 < shares[1] < shares[2] <= 1


@pytest.mark.parametrize("seed", range(10))
def test_it_finds_the_best_of_all_segmentations(seed):
    evidence = np.random.default_rng(seed).normal(0.15, 0.4, (18, 2, 3))
    gains = evidence - _decoder.ENTRY_SHARE * CHAINS.unit

    costs = np.full((18, 2), CHAINS.costs)
    costs[0] *= 1 - _decoder.LULL_DISCOUNT

    @cache
    def best_from(start):
        options = [best_from(start + 1)] if start < 18 else [(0.0, [])]
        for end in range(start + 3, 19):
            for middle in range(start + 1, end - 1):
                for last in range(middle + 1, end):
                    parts = np.repeat([0, 1, 2], np.diff([start, middle, last, end]))
                    totals = gains[np.arange(start, end), :, parts].sum(axis=0) - costs[start]
                    later, actions = best_from(end)
                    own = int(totals.argmax()), start, end
                    options.append((totals.max() + later, [own, *actions]))
        return max(options)

    chains = replace(CHAINS, lengths=np.array([3, 3]), thresholds=np.full(2, -1.0))
    steps = [(own, 1.0, 1.0) for own in evidence]
    assert decoded(steps, chains) == best_from(0)[1]


def test_a_long_stream_leaves_nothing_behind():
    decoder = Decoder(CHAINS, 3)
    found = 0
    for step in (action(0) + rest(2) + action(1, strength=0.2)) * 100:
        decoder.push(*step)
        found += len(decoder.ended())
    assert found == 100
    assert sum(type(one) is _decoder._Stretch for one in gc.get_objects()) < 30
