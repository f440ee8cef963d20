import work

from stillgood import load

run = load("stillgood.yaml").run(concurrency=work.arguments()[2])
print(sum(case.status == "pass" for case in run.suites[0].cases), "passed")
