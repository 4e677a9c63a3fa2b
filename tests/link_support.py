"""Real lines with faults of our choosing: a Discovery board on a pseudo-terminal, and an sshd on loopback."""

import contextlib
import getpass
import json
import os
import select
import shutil
import socket
import struct
import subprocess
import threading
import tty
from pathlib import Path

import pytest

from arm_support import twin_program
from fieldlab.boards.physical import wait_until


def configuration(folder, *boards):
    """The environment of a fieldlab whose fieldlab.toml lists these boards."""
    tables = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in each.items()) for each in boards)
    (folder / "lab.toml").write_text("".join(f"[[board]]\n{table}" for table in tables))
    return {"FIELDLAB_CONFIG": str(folder / "lab.toml"), "FIELDLAB_LOCKS": str(folder)}


def flash_as_elf(flash):
    header = (
        b"\x7fELF\x01\x01\x01" + bytes(9) + struct.pack("<HHIIIIIHHH6x", 2, 40, 1, 0, 52, 0, 0, 52, 32, 1)
    )
    return header + struct.pack("<8I", 1, 84, 0x08000000, 0x08000000, len(flash), len(flash), 5, 4) + flash


class FakeDiscovery:
    """The twin behind a cable. It boots whatever `flash_command` is given, and every byte passes through
    `to_board` or `to_host`, which a test may replace."""

    def __init__(self, folder, program=None):
        self._program = program or twin_program("cortex-m4")
        self.port, self._folder = folder / "serial-by-id", folder
        self.to_board = self.to_host = lambda data: data
        self.flashes = 0
        self.keeps_old_image = False
        self._twin = None
        self._is_plugged = True
        self._cable, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        self.port.symlink_to(os.ttyname(self._host_end))
        script = 'cp "$1" "$0.part" && mv "$0.part" "$0" && while [ -e "$0" ]; do sleep 0.02; done'
        self.flash_command = ["sh", "-c", script, str(folder / "incoming.bin"), "{image}"]
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def boot(self, flash):
        self._halt()
        if flash:
            (self._folder / "flash.elf").write_bytes(flash_as_elf(flash))
        argv = [self._program, self._folder / "flash.elf", "agent"]
        self._twin = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def load(self, flash):
        (self._folder / "incoming.part").write_bytes(flash)
        (self._folder / "incoming.part").rename(self._folder / "incoming.bin")
        assert wait_until(lambda: not (self._folder / "incoming.bin").exists(), 120)

    def unplug(self):
        self._is_plugged = False

    def close(self):
        self.unplug()
        self._thread.join()

    def _halt(self):
        if self._twin:
            with self._twin:
                self._twin.kill()

    def _carry(self):
        incoming = self._folder / "incoming.bin"
        while self._is_plugged:
            if incoming.exists():
                self.flashes += 1
                self.boot(None if self.keeps_old_image else incoming.read_bytes())
                incoming.unlink()
            ends = [self._cable, *([self._twin.stdout] if self._twin else [])]
            for end in select.select(ends, [], [], 0.02)[0]:
                if end != self._cable:
                    os.write(self._cable, self.to_host(end.read(1024)))
                elif (data := self.to_board(os.read(end, 1024))) and self._twin:
                    self._twin.stdin.write(data)
        self._halt()
        self.port.unlink()
        os.close(self._cable)
        os.close(self._host_end)


@pytest.fixture
def discovery(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLAB_LOCKS", str(tmp_path))
    with contextlib.closing(FakeDiscovery(tmp_path)) as board:
        yield board


class Sshd:
    """OpenSSH's server, started for each connection to a loopback port as inetd would. Programs put in
    `bin` come first on the remote PATH."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        self.bin.mkdir()
        for name in ("host_key", "user key", "other_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
        shutil.copy(folder / "user key.pub", folder / "authorized_keys")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/authorized_keys\nStrictModes no\n"
            f"UsePAM no\nPasswordAuthentication no\nSetEnv PATH={self.bin}:/usr/bin:/bin HOME={folder}\n"
        )
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.trust("host_key")
        self.connections = []
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def trust(self, key):
        line = f"[127.0.0.1]:{self.port} {(self.folder / f'{key}.pub').read_text()}" if key else ""
        (self.folder / "known hosts").write_text(line)

    def provide(self, program, script):
        (self.bin / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / program).chmod(0o755)

    @property
    def options(self):
        return {
            "address": "127.0.0.1",
            "port": self.port,
            "user": getpass.getuser(),
            "identity_file": str(self.folder / "user key"),
            "known_hosts": str(self.folder / "known hosts"),
            "folder": str(self.folder / "it's $(touch oops); a folder"),
        }

    def _serve(self):
        argv = [shutil.which("sshd", path="/usr/sbin"), "-i", "-q", "-f", self.folder / "sshd_config"]
        with contextlib.suppress(OSError):
            while True:
                line, _ = self._listener.accept()
                self.connections.append((line, subprocess.Popen(argv, stdin=line, stdout=line)))

    def unplug(self):
        for line, _ in self.connections:
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        self.unplug()
        for line, server in self.connections:
            line.close()
            server.wait()


@pytest.fixture
def sshd(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLAB_LOCKS", str(tmp_path))
    (tmp_path / "remote").mkdir()
    with contextlib.closing(Sshd(tmp_path / "remote")) as server:
        yield server
