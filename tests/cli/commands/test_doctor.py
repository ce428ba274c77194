"""`doctor` says what is missing, and how to mend it."""


def test_doctor_says_how_to_mend(upsolve):
    ran = upsolve("doctor", "--compiler", "g++-99", "--json")
    findings = {finding["name"]: finding for finding in ran.json["findings"]}
    assert (ran.status, findings["python"]["ok"], findings["cpp"]["ok"]) == (0, True, False)
    assert "Install" in findings["cpp"]["advice"]
