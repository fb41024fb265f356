"""Two sessions on one model, whose untagged request lines could be either's."""

from logbook import ONE, OTHER, Log

DONE = "closed (stream_request_complete, shared=False)"


def test_a_retry_keeps_its_request_when_a_neighbours_tool_ends_just_before_it(tmp_path):
    log = Log(tmp_path).turn(0).request(0.1).kill(180.1).request(180.16, thread="Thread-6:14").kill(360.16)
    log.request(360.2, thread="Thread-7:14").answer(365, 364.9).end(365.1)
    log.turn(170, OTHER).request(170.1, thread="Thread-8:14").answer(175, 4.9, OTHER).tool(180.15, 5.1, OTHER)
    log.tool(185, 4.8, OTHER).request(185.1, thread="Thread-9:14").answer(190, 4.9, OTHER).end(190.1, session=OTHER)
    (finding,) = log.analyze().findings
    assert (finding.session, [round(attempt.seconds) for attempt in finding.attempts]) == (ONE, [180, 180, 5])


def test_a_neighbours_closed_client_is_not_counted_as_an_answer(tmp_path):
    log = Log(tmp_path).turn(0).request(0.1).answer(4, 3.9).tool(5)
    log.request(5.1, thread="Thread-8:14").client(7, DONE, thread="Thread-8:14")
    log.tool(9, 4).request(9.1).kill(189.1).request(189.2).answer(195, 185.9).end(195.1)
    assert [finding.call for finding in log.analyze().findings] == [2]
