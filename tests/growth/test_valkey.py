import pytest
from kombu import Connection
from redis.exceptions import ConnectionError as Disconnected

from tests.growth.servers import Servers
from tests.runtime.installation import free_port


@pytest.mark.parametrize("verdict", ["ack", "reject", "requeue"])
def test_a_task_that_ends_while_valkey_is_down_makes_room_for_the_next(verdict):
    with Servers() as servers:
        valkey = servers.valkey(port := free_port())
        with Connection(f"redis://127.0.0.1:{port}/0") as broker:
            channel = broker.default_channel
            channel.basic_qos(prefetch_count=1)
            queue = broker.SimpleQueue("jobs")
            queue.put("a job")
            message = queue.get_nowait()
            assert not channel.qos.can_consume()
            valkey.kill()
            valkey.wait()
            with pytest.raises(Disconnected):
                getattr(message, verdict)()
            assert channel.qos.can_consume()
            servers.valkey(port)
