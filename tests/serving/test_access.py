import urllib.error

import grpc
import pytest
import trustme

from qagym.client import Access, EnvClient, GraderClient
from qagym.errors import AccessDenied, InvalidInput, QagymError, Unavailable
from qagym.serving.child import ChildService
from qagym.v1 import env_pb2, grader_pb2
from tests.services import NO_PROXY, env_service, grader_service, health, http_get, played

TOKEN = "s3cret"
SERVICES = {"env": (env_service, env_pb2), "grader": (grader_service, grader_pb2)}


async def use(name, address, access):
    if name == "env":
        async with EnvClient(address, access=access, patience=0) as env:
            return (await env.reset("fix_bboxes")).observation["max_steps"] == 15
    async with GraderClient(address, access=access, patience=0) as grader:
        return (await grader.summarise([await grader.grade(played("fix_bboxes").trajectory)]))[0].passed


@pytest.mark.parametrize("name", SERVICES)
async def test_every_route_but_health_wants_the_token(name):
    start, module = SERVICES[name]
    (described,) = module.DESCRIPTOR.services_by_name.values()
    routes = [f"/{described.full_name}/{method.name}" for method in described.methods]
    routes.append("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    with start("--token", TOKEN) as service:
        metrics = f"http://127.0.0.1:{service.ports['metrics-port']}/metrics"
        async with grpc.aio.insecure_channel(service.address, NO_PROXY) as channel:
            for header in (None, "Bearer wrong", f"Bearer {TOKEN}x", "Bearer ", TOKEN):
                metadata = [("authorization", header)] if header else []
                for route in routes:
                    call = channel.stream_stream(route)(metadata=metadata)
                    assert await call.code() == grpc.StatusCode.UNAUTHENTICATED, (route, header)
                with pytest.raises(urllib.error.HTTPError, match="401"):
                    http_get(metrics, dict(metadata))
        assert await health(service.address) == "SERVING"
        assert "qagym_" in http_get(metrics, {"Authorization": f"Bearer {TOKEN}"})
        assert await use(name, service.address, Access(TOKEN))
        with pytest.raises(AccessDenied, match="QAGYM_TOKEN"):
            await use(name, service.address, Access("wrong"))


@pytest.fixture
def pems(tmp_path):
    authority, stranger = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca")
    stranger.cert_pem.write_to_path(tmp_path / "other-ca")
    for name, issuer in [("server", authority), ("client", authority), ("stranger", stranger)]:
        issued = issuer.issue_cert("localhost")
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.crt")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    return tmp_path


@pytest.mark.parametrize("name", SERVICES)
@pytest.mark.parametrize("mutual", [False, True], ids=["tls", "mutual"])
async def test_tls_admits_only_those_it_should(name, mutual, pems):
    flags = ["--tls-cert", pems / "server.crt", "--tls-key", pems / "server.key"]
    trusting = Access(ca=pems / "ca")
    known, stranger = (
        Access(None, pems / "ca", pems / f"{who}.crt", pems / f"{who}.key") for who in ("client", "stranger")
    )
    with SERVICES[name][0](*flags, *(["--tls-ca", pems / "ca"] if mutual else [])) as service:
        address = f"localhost:{service.ports['port']}"
        assert await use(name, address, known if mutual else trusting)
        for target, access in [(address, Access(ca=pems / "other-ca")), (service.address, known)]:
            with pytest.raises(AccessDenied, match="check --tls-ca"):
                await use(name, target, access)
        for access in [Access(), *([trusting, stranger] if mutual else [])]:
            with pytest.raises(Unavailable, match="TLS" if not access.tls else None):
                await use(name, address, access)


def test_an_empty_token_does_not_open_a_service_in_silence():
    with env_service("--token", "") as service, pytest.raises(QagymError, match="--token is empty"):
        _ = service.address
    with ChildService("grader_service", env={"QAGYM_TOKEN": ""}, quiet=True) as service:
        assert service.address
    assert "QAGYM_TOKEN is empty" in service.log[0]


def test_a_key_that_does_not_fit_its_certificate_is_named(pems):
    flags = ["--tls-cert", pems / "server.crt", "--tls-key", pems / "client.key"]
    with env_service(*flags) as service, pytest.raises(QagymError, match=r"server\.crt with the key .*client\.key"):
        _ = service.address


def test_a_token_is_kept_out_of_reprs_and_must_fit_in_a_header():
    assert TOKEN not in repr(Access(TOKEN))
    with pytest.raises(InvalidInput, match="line break"):
        Access(TOKEN + "\n")
