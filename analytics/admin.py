"""Adds a preview and a history to the other apps' pages for patterns, modes and collections."""

from copy import copy
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST
from unfold.admin import ModelAdmin

from analytics.models import Change
from analytics.pages.base import require
from analytics.pages.tuning import history_rows
from analytics.tuning.history import TARGETS, TUNABLE
from analytics.tuning.preview import Preview, preview_collection, preview_mode, preview_pattern
from decisions.admin.tuning import ModeAdmin, PatternAdmin
from decisions.models import Mode, Pattern
from search.admin.collections import CollectionAdmin
from search.models import Collection

CHANGES_SHOWN = 10
FLIPS_SHOWN = 25


class PreviewedAdmin(ModelAdmin):
    change_form_template = "analytics/previewed_form.html"
    previews_additions = False

    def preview(self, stored: Any, edited: Any) -> Preview:
        raise NotImplementedError

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.preview_view))
        return [path("preview/", view, name=self._url_name), *super().get_urls()]

    @property
    def _url_name(self) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_preview"

    def _may_save(self, request: HttpRequest, stored: Any) -> bool:
        if stored is None:
            return self.previews_additions and self.has_add_permission(request)
        return self.has_change_permission(request, stored)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        stored = kwargs.get("obj")
        if self._may_save(request, stored) and request.user.has_perm("analytics.view_event"):
            context["preview_url"] = reverse(
                f"admin:{self._url_name}", query={"id": stored.pk} if stored else None
            )
        if stored and request.user.has_perm("analytics.view_change"):
            changes = Change.objects.filter(target=TARGETS[self.model], target_id=stored.pk)
            context["changes"] = history_rows(request, list(changes[:CHANGES_SHOWN]))
        return super().render_change_form(request, context, *args, **kwargs)

    def preview_view(self, request: HttpRequest) -> HttpResponse:
        """Try the form's values on the log, and save nothing."""
        require(request, "analytics.view_event")
        stored = self.get_object(request, request.GET["id"]) if "id" in request.GET else None
        if stored is None and "id" in request.GET:
            raise Http404
        if not self._may_save(request, stored):
            raise PermissionDenied
        form = self.get_form(request, stored, change=bool(stored))(request.POST, instance=copy(stored))
        context: dict[str, Any] = {"form": form}
        if form.is_valid():
            preview = self.preview(stored, form.instance)
            flips = sorted(preview.flips, key=lambda flip: {False: 0, True: 1, None: 2}[flip.is_fixed])
            context |= {"preview": preview, "flips": flips[:FLIPS_SHOWN]}
        return render(request, "analytics/parts/preview.html", context)


admin.site.unregister([Pattern, Mode, Collection])


@admin.register(Pattern)
class PreviewedPatternAdmin(PreviewedAdmin, PatternAdmin):
    previews_additions = True

    def preview(self, stored: Pattern | None, edited: Pattern) -> Preview:
        return preview_pattern(edited)


@admin.register(Mode)
class PreviewedModeAdmin(PreviewedAdmin, ModeAdmin):
    def preview(self, stored: Mode, edited: Mode) -> Preview:
        return preview_mode(edited)


@admin.register(Collection)
class PreviewedCollectionAdmin(PreviewedAdmin, CollectionAdmin):
    def preview(self, stored: Collection, edited: Collection) -> Preview:
        """A new model or language needs a new index, so only the search defaults are tried."""
        tried = copy(stored)
        for name in TUNABLE[TARGETS[Collection]][1]:
            setattr(tried, name, getattr(edited, name))
        return preview_collection(stored, tried)
