"""One change is one incident, however long the reference takes to catch up with it."""

import numpy as np
import pytest

from tests.series.streams import DAY, closing, daily, noise, opened, watch

pytestmark = pytest.mark.parametrize("seed", range(2))


def working_weeks(weeks, seed, holiday=None):
    days = np.arange(7 * weeks * DAY) // DAY
    busy = np.where((days % 7 >= 5) | (days == holiday), 0.3, 1.0)
    swing = 450 - 450 * np.cos(2 * np.pi * np.arange(len(days)) / DAY)
    return 100 + busy * swing + 15 * noise(len(days), seed=seed)


@pytest.mark.parametrize("rows_back", [12, 72, 400])
def test_a_slow_repair_is_no_fault(seed, rows_back):
    heat, start, back = 100 + noise(24 * DAY, seed=seed), 14 * DAY, 18 * DAY
    heat[start:] += 30 * np.clip(1 - (np.arange(start, len(heat)) - back) / rows_back, 0, 1)
    assert [event.row for event in opened(watch(heat), start)] == [start]


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_daily_cycle_that_changes_its_size_pages_once(seed, factor):
    requests, start = daily(28, seed), 20 * DAY + 100
    requests[start:] *= factor
    assert [event.row for event in opened(watch(requests), start)] == [start]


def test_a_step_pages_while_the_reference_catches_up(seed):
    requests, start, surge = daily(24, seed), 20 * DAY + 100, 22 * DAY + 140
    requests[start:] *= 2
    requests[surge : surge + 12] += 800
    assert opened(watch(requests), surge, surge + 3)


def test_a_creep_pages_again_once_it_has(seed):
    heat, start, creep = 100 + noise(30 * DAY, seed=seed), 14 * DAY, 26 * DAY
    heat[start:] += 30
    heat[creep:] += np.minimum(np.arange(len(heat) - creep) / 10, 20)
    assert opened(watch(heat), creep, creep + 200)


def test_a_noisy_day_that_was_taken_as_normal_does_not_deafen_for_weeks(seed):
    heat, fault = noise(28 * DAY, seed=seed), 27 * DAY
    heat[14 * DAY : 15 * DAY] *= 10
    heat[fault : fault + 20] += 10
    assert opened(watch(50 + heat), fault, fault + 20)


def test_a_holiday_after_a_weekend_spoils_no_other_day(seed):
    monday = 42
    incidents = opened(watch(working_weeks(8, seed, holiday=monday)), monday * DAY)
    assert [event.row // DAY for event in incidents] == [monday]


def test_a_weekly_job_is_learned(seed):
    load = 20 + 1.5 * noise(49 * DAY, seed=seed)
    place = np.arange(len(load)) % (7 * DAY) - 6 * DAY
    load[(place >= 30) & (place < 54)] += 40
    odd = 45 * DAY + 100
    load[odd : odd + 24] += 40
    assert [event.row for event in opened(watch(load), 28 * DAY)] == [odd]


def test_a_strong_fault_just_after_a_blip_of_another_sensor_has_its_own_incident(seed):
    requests, latency = 100 + 3 * noise(3200, 2, seed).T
    requests[3000:3002] -= 50
    latency[3010:3100] += 60
    verdicts = watch({"requests": requests, "latency": latency})
    blip, fault = opened(verdicts, 3000)
    assert (blip.features[0].name, fault.features[0].name) == ("requests", "latency")
    assert closing(verdicts, blip).row < 3050 < closing(verdicts, fault).row


def test_a_change_that_has_come_before_pages_once_when_it_comes_again(seed):
    heat, first, again = 60 + noise(30 * DAY, seed=seed), 20 * DAY, 27 * DAY
    heat[first : first + 600] += 14
    heat[again : again + 20] += 14
    assert [event.row for event in opened(watch(heat), first)] == [first, again]
