"""What the trusted workflows ask of GitHub: `python -m fieldlab.unattended.check.github comment|approve ...`.

They run the default branch's copy of this file, with the variables that GitHub Actions sets.
"""

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
from pydantic import ValidationError

from fieldlab.base.errors import FieldlabError, LabFault, UsageError, shorten
from fieldlab.base.tomlfile import read_text
from fieldlab.unattended.check.markdown import render
from fieldlab.unattended.check.report import Report

MAX_REPORT_BYTES = 16 << 20
_COMMENT_CHARACTERS = 60_000  # GitHub takes 65,536
_OUR_LOGIN = "github-actions[bot]"
_ORIGINS = {
    "check": "Measured by the pull request's own workflow run on a shared machine.",
    "boards": "Measured on the lab's boards.",
}


def _variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise UsageError(f"{name} is not set; this command is for GitHub Actions")


class Repository:
    def __init__(self) -> None:
        self._http = httpx.Client(
            base_url=f"{_variable('GITHUB_API_URL')}/repos/{_variable('GITHUB_REPOSITORY')}/",
            headers={
                "Accept": "application/vnd.github+json",
                "Authorization": f"Bearer {_variable('GITHUB_TOKEN')}",
                "X-GitHub-Api-Version": "2022-11-28",
            },
            timeout=30,
        )

    def call(self, method: str, url: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, url, **options)
        except httpx.HTTPError as error:
            raise LabFault(f"cannot reach GitHub: {error}") from error
        if not response.is_success:
            raise LabFault(f"GitHub answered {response.status_code} to {method} {url}: {response.text[:300]}")
        return response

    def listed(self, url: str, **filters: str) -> Iterator[dict[str, Any]]:
        response = self.call("GET", url, params={"per_page": "100", **filters})
        yield from response.json()
        while "next" in response.links:
            response = self.call("GET", response.links["next"]["url"])
            yield from response.json()

    def keep_comment(self, pull: int, topic: str, text: str) -> None:
        """Anyone can write the marker, so the author counts too."""
        marker = f"<!-- fieldlab {topic} -->"
        body = {"body": f"{marker}\n{text}"}
        for comment in self.listed(f"issues/{pull}/comments"):
            if (comment["user"] or {}).get("login") == _OUR_LOGIN and comment["body"].startswith(marker):
                self.call("PATCH", f"issues/comments/{comment['id']}", json=body)
                return
        self.call("POST", f"issues/{pull}/comments", json=body)


def _comment_text(path: Path, topic: str, commit: str) -> str:
    """The file is untrusted. It is rendered afresh, and has no say in where the comment goes."""
    try:
        if path.is_symlink():
            raise UsageError("a link")
        report = Report.model_validate_json(read_text(path, MAX_REPORT_BYTES))
    except (UsageError, ValidationError):
        text = "## fieldlab check left no valid report\n\nIts log says why.\n\n"
    else:
        text = render(report.model_copy(update={"commit": commit}), _COMMENT_CHARACTERS)
    return f"{text}\n{_ORIGINS[topic]} For commit {commit}."


def _pulls_behind_workflow_run(repository: Repository) -> list[dict[str, Any]]:
    """The event lists no pull requests for a fork. One whose head has moved on gets no stale report."""
    run = json.loads(Path(_variable("GITHUB_EVENT_PATH")).read_text())["workflow_run"]
    if run["head_repository"] is None:
        return []
    head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
    pulls = repository.listed("pulls", state="open", head=head)
    return [pull for pull in pulls if pull["head"]["sha"] == run["head_sha"]]


def comment(arguments: argparse.Namespace) -> None:
    repository = Repository()
    if arguments.pull:
        topic, targets = "boards", [(arguments.pull, _full_commit(arguments.commit))]
    else:
        pulls = _pulls_behind_workflow_run(repository)
        topic, targets = "check", [(pull["number"], pull["head"]["sha"]) for pull in pulls]
    for number, commit in targets:
        repository.keep_comment(number, topic, _comment_text(arguments.report, topic, commit))
    print(f"Commented on {len(targets)} pull request(s).")


def _full_commit(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}", text):
        raise UsageError(f"expected a commit's 40 hexadecimal digits, found {shorten(text)!r}")
    return text


def approve(arguments: argparse.Namespace) -> None:
    """Passes only if a maintainer has named the very commit at the head of an open pull request."""
    repository, commit = Repository(), _full_commit(arguments.commit)
    actor = _variable("GITHUB_TRIGGERING_ACTOR")
    role = repository.call("GET", f"collaborators/{actor}/permission").json()["role_name"]
    if role not in ("admin", "maintain"):
        raise UsageError(f"{actor} has the role '{role}', and only a maintainer may use the boards")
    pull = repository.call("GET", f"pulls/{arguments.pull}").json()
    if pull["state"] != "open":
        raise UsageError(f"pull request {arguments.pull} is {pull['state']}")
    if pull["head"]["sha"] != commit:
        raise UsageError(f"pull request {arguments.pull} is now at {pull['head']['sha']}; review that commit")
    print(f"{actor} approved {commit}.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fieldlab.unattended.check.github")
    actions = parser.add_subparsers(required=True)
    for action in (comment, approve):
        options = actions.add_parser(action.__name__)
        options.set_defaults(action=action)
        options.add_argument("--pull", type=int, required=action is approve)
        options.add_argument("--commit", default="")
        if action is comment:
            options.add_argument("report", type=Path)
    arguments = parser.parse_args()
    try:
        arguments.action(arguments)
    except FieldlabError as error:
        print(f"fieldlab: {error}", file=sys.stderr)
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main())
