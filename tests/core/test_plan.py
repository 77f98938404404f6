import json

import pytest

from warpwatch.errors import WarpwatchError
from warpwatch.plan import Plan, dump_plan, load_plan

PLAN = Plan(base="a" * 40, head="b" * 40, keyword="bert and fp16", precise=True)


def test_a_plan_survives_its_file(tmp_path):
    (tmp_path / "plan.json").write_text(dump_plan(PLAN))
    assert load_plan(tmp_path / "plan.json") == PLAN


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"format": "other"}, "not a warpwatch plan"),
        ({"version": 2}, "format version 2"),
        ({"base": "--upload-pack=x"}, "base is damaged"),
        ({"config": "/etc/passwd"}, "config is damaged"),
        ({"keyword": "bert and"}, "keyword is damaged"),
    ],
)
def test_a_damaged_plan_is_refused(tmp_path, damage, message):
    (tmp_path / "plan.json").write_text(json.dumps(json.loads(dump_plan(PLAN)) | damage))
    with pytest.raises(WarpwatchError, match=f"plan.json: .*{message}"):
        load_plan(tmp_path / "plan.json")
