from threading import Event

import numpy as np
import pytest

from perfmodel.study.meanwhile import meanwhile


def test_it_works_on_the_inputs_before_the_outputs_exist():
    started = Event()

    def measure(inputs, outputs):
        first = inputs["x"]
        started.set()
        return first, dict(outputs), np.geterr()["over"]

    with np.errstate(over="ignore"), meanwhile(measure, {"x": 1}) as finish:
        assert started.wait(60)
        assert finish({"y": 2}) == (1, {"y": 2}, "ignore")


def test_its_fault_is_raised_where_its_result_is_wanted():
    with meanwhile(lambda inputs, _: inputs["absent"], {}) as finish, pytest.raises(KeyError):
        finish({})


@pytest.mark.parametrize("reading", [0, 1])
def test_it_stops_when_the_simulation_does(reading):
    def endless(*arrays):
        while True:
            arrays[reading]["x"]

    with pytest.raises(KeyboardInterrupt), meanwhile(endless, {"x": 1}):
        raise KeyboardInterrupt


def test_two_take_turns_until_they_want_the_outputs():
    first_started, second_started, go = Event(), Event(), Event()

    def first(inputs, outputs):
        first_started.set()
        go.wait(60)
        return outputs["y"]

    with meanwhile(first, {}) as finish_first:
        assert first_started.wait(60)
        with meanwhile(lambda *_: second_started.set(), {}):
            overlapped = second_started.wait(0.1)
            go.set()
            assert second_started.wait(60) and not overlapped
        assert finish_first({"y": 2}) == 2
