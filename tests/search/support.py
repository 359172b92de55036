from perfmodel.search.jobs import Job
from perfmodel.study.scenario import Scenario


def job_of(kernel, chip="ascend950pr", l2_start="cold", **params):
    scenario = {"kernel": kernel, "chip": chip, "params": params, "l2_start": l2_start}
    return Job.of(Scenario.load(scenario).case("test", {}))
