"""The process behind the fixture `server_process`."""


def serve(test):
    from rl_suite.runtime.ps.server import start_server
    from rl_suite.runtime.ps.shared_memory import ServerMemory

    servers = [start_server("127.0.0.1", 0, threads=4) for _ in range(2)]
    memory = ServerMemory()
    test.send({server.address: list(memory.handle) for server in servers})
    test.recv()
