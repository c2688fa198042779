"""The process behind the fixture `server_process`."""


def serve(test):
    from rl_suite.runtime.ps.server import start_server
    from rl_suite.runtime.ps.shared_memory import ServerMemory
    from rl_suite.runtime.ps.signals import ServerSignals

    servers = [start_server("127.0.0.1", 0, threads=8) for _ in range(2)]
    memory, signals = ServerMemory(), ServerSignals()
    test.send({server.address: [*memory.handle, signals.token] for server in servers})
    test.recv()
