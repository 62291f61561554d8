from pavecam.runtime.settings_file import read_toml


def test_no_break_spaces_count_as_spaces_only_outside_quotes(tmp_path):
    (tmp_path / "a.toml").write_text('\ufeffheight_m\u00a0=\u00a01.5\r\nout = "my\u00a0drives"', encoding="utf-8")
    assert read_toml(tmp_path / "a.toml") == {"height_m": 1.5, "out": "my\u00a0drives"}
