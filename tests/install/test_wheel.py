import zipfile

from tests.install.packages import ROOT, build_wheel

DATA = {
    "protos": "voxgate/protos",
    "services/voxgate/gateway/store/migrations": "voxgate/gateway/store/migrations",
    "services/voxgate/models/builtin": "voxgate/models/builtin",
    "services/voxgate/models/convert": "voxgate/models/convert",
    "clients/python/voxgate": "voxgate",
    "clients/web/voxgate/web": "voxgate/web",
}


def test_the_wheel_holds_the_protos_migrations_bundle_and_page_and_no_tests(tmp_path):
    with zipfile.ZipFile(build_wheel(tmp_path)) as wheel:
        names = set(wheel.namelist())
    for source, place in DATA.items():
        files = [path for path in (ROOT / source).rglob("*.*") if path.suffix not in (".pyc", ".nbi", ".nbc")]
        assert files, source
        assert {f"{place}/{path.relative_to(ROOT / source)}" for path in files} <= names
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"voxgate"}
    assert not [name for name in names if "__pycache__" in name]
