"""Stands in for a pager, by printing what Alertmanager sends: python pager.py HOST PORT"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for alert in notice["alerts"]:
            summary = alert["annotations"]["summary"]
            print(f"{notice['receiver']}: {alert['status']}: {summary}", flush=True)
        self.send_response(200)
        self.end_headers()

    def log_request(self, *details):
        pass


HTTPServer((sys.argv[1], int(sys.argv[2])), Webhook).serve_forever()
