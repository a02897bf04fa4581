import{i as n}from"./index-aOIQB5eW.js";function e({children:r}){return!n()&&r}export{e as F};
